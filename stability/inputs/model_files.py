"""Load a fitted model from a file, without running code from it unless the user allows that."""

from __future__ import annotations

import re
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from stability.errors import InputError, import_extra
from stability.inputs.models import is_estimator

MAX_MODEL_BYTES = 2 * 10**9

# skops trusts scikit-learn's estimators and NumPy's arrays by itself. These are the other parts of
# common pipelines: containers and model classes, none of which runs code that the file supplies.
_TRUSTED = frozenset(
    {
        "collections.OrderedDict",
        "collections.defaultdict",
        "functools.partial",  # its function is vetted by itself
        "lightgbm.basic.Booster",
        "lightgbm.sklearn.LGBMClassifier",
        "lightgbm.sklearn.LGBMRegressor",
        "numpy.dtype",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.compose._column_transformer._RemainderColsList",
        "sklearn.compose._column_transformer.make_column_selector",
        "sklearn.model_selection._split.KFold",
        "sklearn.model_selection._split.StratifiedKFold",
        "sklearn.utils._bunch.Bunch",
        "sklearn.utils.validation.check_array",
    }
)
_SCORERS = re.compile(r"sklearn\.metrics\._\w+\.(\w*Scorer|\w+_(score|loss|error))")
# skops holds these back because prediction follows their indices unchecked. `_check_trees` checks them.
_TREE = "sklearn.tree._tree.Tree"
_HISTOGRAM_TREE = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"


def load_model(path: str | PathLike[str], *, allow_pickle: bool = False) -> Any:
    """Load a LightGBM text file, a skops file or, if allowed, a pickle or joblib file.

    Parameters
    ----------
    path : path
        The content gives the format, whatever the extension.
    allow_pickle : bool
        Allow files that can run code as they load: pickle and joblib files, and skops files that hold
        types from outside scikit-learn, NumPy and LightGBM.

    Returns
    -------
    model
        Something that `evaluate` takes.

    Raises
    ------
    InputError
        If the file is missing, damaged, larger than 2 GB, not allowed, or holds no model.
    """
    path = Path(path)
    try:
        model = _load(path, allow_pickle)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # a damaged model can raise anything as it loads
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: The model cannot be loaded: {cause}") from error
    if not (is_estimator(model) or (allow_pickle and callable(model))):
        raise InputError(f"{path}: It holds a {type(model).__name__}, which is not a model.")
    return model


def _load(path: Path, allow_pickle: bool) -> Any:
    _check_size(path.stat().st_size)
    with path.open("rb") as file:
        start = file.read(16)
    if start.removeprefix(b"\xef\xbb\xbf").split()[:1] == [b"tree"]:
        return _load_lightgbm(path)
    if start.startswith(b"PK"):
        return _load_skops(path, allow_pickle)
    if not allow_pickle:
        raise InputError(
            "It is neither a LightGBM text file nor a skops file. A pickle or joblib file runs code as it "
            "loads, so it needs --allow-pickle (allow_pickle=True in Python). Allow only a trusted file."
        )
    import joblib

    return joblib.load(path)


def _load_lightgbm(path: Path) -> Any:
    import lightgbm

    lines = path.read_text(encoding="utf-8-sig").splitlines()
    if "end of trees" not in lines or "end of parameters" not in lines:
        raise InputError("The LightGBM model is cut short. Save it again.")
    # With tree_sizes, LightGBM parses the trees on threads, where any fault ends the whole process.
    return lightgbm.Booster(
        model_str="\n".join(line for line in lines if not line.startswith("tree_sizes=")) + "\n"
    )


def _load_skops(path: Path, allow_pickle: bool) -> Any:
    with zipfile.ZipFile(path) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
    skops = import_extra("skops.io", "skops")
    types = skops.get_untrusted_types(file=path)
    known = _TRUSTED | {_TREE, _HISTOGRAM_TREE}
    unknown = [name for name in types if name not in known and not _SCORERS.fullmatch(name)]
    if unknown and not allow_pickle:
        raise InputError(
            f"It holds types that could run code: {', '.join(unknown)}. If you trust the file, pass "
            "--allow-pickle (allow_pickle=True in Python)."
        )
    model = skops.load(path, trusted=types)
    _check_trees(model, 0, set())
    return model


def _check_trees(part: Any, n_features: int, seen: set[int]) -> None:
    """Check that every split in a model reads one of its inputs, and leads further down its own tree."""
    if id(part) in seen:
        return
    seen.add(id(part))
    kind = f"{type(part).__module__}.{type(part).__name__}"
    if kind == _TREE:
        _check_splits(
            part.children_left != -1, part.children_left, part.children_right, part.feature, n_features
        )
    elif kind == _HISTOGRAM_TREE:
        nodes = part.nodes
        _check_splits(nodes["is_leaf"] == 0, nodes["left"], nodes["right"], nodes["feature_idx"], n_features)
    elif isinstance(part, list | tuple) or (isinstance(part, np.ndarray) and part.dtype == object):
        for item in part.flat if isinstance(part, np.ndarray) else part:
            _check_trees(item, n_features, seen)
    else:
        fields = part if isinstance(part, dict) else getattr(part, "__dict__", {})
        for item in fields.values():
            _check_trees(item, fields.get("n_features_in_", n_features), seen)


def _check_splits(is_split: Any, left: Any, right: Any, feature: Any, n_features: int) -> None:
    node = np.arange(len(is_split))
    is_sound = (np.minimum(left, right) > node) & (np.maximum(left, right) < len(node))
    is_sound &= (feature >= 0) & (feature < n_features)
    if not len(node) or not is_sound[is_split].all():
        raise InputError("One of its trees is damaged: a split points outside the tree or the inputs.")


def _check_size(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise InputError(f"It has more than the limit of {MAX_MODEL_BYTES:,} bytes for a model.")
