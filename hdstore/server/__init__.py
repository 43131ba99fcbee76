"""A read-only web site and JSON API for one store. Its modules need the extra `web`."""
