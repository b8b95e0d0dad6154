"""The pages of `edgecaps review`, on which a person labels crops or checks a history's crossings."""
