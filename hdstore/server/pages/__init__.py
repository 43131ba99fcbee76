"""The HTML pages. Each is a function from a `Page` to a response."""
