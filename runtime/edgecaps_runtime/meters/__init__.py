"""Reading of displays, such as meters, from the tracks of their digits."""
