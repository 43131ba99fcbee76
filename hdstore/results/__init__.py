"""Result types, and the one JSON form of each."""
