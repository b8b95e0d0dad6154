"""The report files: self-contained HTML pages and, for counts, also CSV, Excel and JSON files.

Terms:

- A *label* is an object's class. A *misnamed* box was found, but was given the wrong label or none.
- An interval's *coverage* is the share of it during which edgecaps was counting.
- FOOTAGE is video with ground truth.
"""
