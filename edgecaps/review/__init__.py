"""The page on which collected crops are labelled."""
