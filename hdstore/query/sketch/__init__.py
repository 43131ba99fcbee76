"""Word sketches (docs/sketches.md).

    spelling --headwords--> occurrences --relation_roles or path_roles--> pairs --profile--> counts --tables--> rows

`evidence` runs the same steps as far as the pairs, so a concordance has exactly the lines that a row counts.
"""
