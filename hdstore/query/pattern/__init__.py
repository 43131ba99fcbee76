"""Tree queries. A request goes through `parser`, `compiler`, `planner` and `matcher`; `phrases` skips the first two."""
