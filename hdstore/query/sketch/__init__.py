"""Word sketches (docs/sketches.md).

    spelling --headwords--> occurrences --a RoleSet--> pairs --profile--> counts --tables--> rows

`evidence` runs the same steps as far as the pairs, so a concordance has exactly the lines that a row counts.
"""
