"""What every format of a report says about the whole: its summary, caveats and terms, and the story of a hold."""
