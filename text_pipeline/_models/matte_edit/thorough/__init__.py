"""The search that asks a language model about the sentences that `careful` doubts."""
