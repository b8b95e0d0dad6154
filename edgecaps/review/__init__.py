"""The pages of `edgecaps review`, on which a person labels crops or checks a history's crossings.

Terms:

- A *crop* is a small image of one object. A *track* is one object followed through a video, and is stored as a folder
  of crops. `edgecaps collect` saves such folders.
- A *card* is one item on the page: a track, or a single image. Its *serial number* identifies it even after it moves to
  another class.
- A *class folder* holds the cards of one class. The folder UNSORTED holds the cards that have no class yet, and
  REJECTED holds those of no interest.
- An *answer* is a class that a person has given to a card. A *guess* is a class that a program has given. The user can
  *accept* a guess, which moves the card to that class but leaves it marked as a guess.
- The *learner* guesses classes from the answers so far. A *question* is the card that it asks the user to label next.
- The *model* is the trained classifier given with --model. The *embedder* is a pretrained network that turns a crop
  into a feature vector.
- A *teacher* is a large pretrained detector, with which `edgecaps teach` labels video.
- A *history* is the SQLite file in which `edgecaps run --history` stores counts. A *crossing* is one counted object in
  that file.
"""
