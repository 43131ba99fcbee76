"""The HTML pages. A page is a class in `states`, a handler that `register_page` declares, and a template."""
