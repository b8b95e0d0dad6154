"""A reader for each data format.

Terms:

- A *sample* is one image with its label, and a function that reads its pixels.
- A *picture* (`Picture`) is a whole image with the boxes of its objects.
- A *crop* is the part of a picture inside one box.
- A *split* is a data set's own training, validation or test part.
- A *purpose* is what the caller wants data for: "train", "val" or "test".
- A *group* is a set of related images that stays together when images are held out for validation.
- *Class folders* are a data set with one subfolder for each class. Their *unsorted* crops have no class yet, and lie in
  the folder UNSORTED.
"""
