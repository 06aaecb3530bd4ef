"""The density of a target sample over that of a source sample. `weights.fit_ratio` learns it."""
