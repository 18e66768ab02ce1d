"""The reader of audits of versions 1 and 2. Nothing writes them now, and their rules are frozen."""
