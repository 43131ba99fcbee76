"""Word sketches (docs/sketches.md).

    spelling --headwords--> occurrences --links--> pairs --collocates--> counts --selection--> tables

`evidence` runs the same steps as far as the pairs, so a concordance has exactly the lines that a row counts.
"""
