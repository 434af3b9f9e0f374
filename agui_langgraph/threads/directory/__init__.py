"""Each caller's list of threads, and the memory of deleted ones, kept in the user's own checkpointer.

Three rules shape it:

1. A page of the list costs the same however many threads there are. So the list is cut into numbered buckets
   of about a hundred threads, and a thread that is used moves to the newest bucket.
2. Two workers may write at once. So no write replaces more than one thread's own row.
3. What a user wrote goes when the thread goes, even if it is deleted straight from the checkpointer. So the
   title is stored inside the thread, as its `Label`, and the list holds only ids, times and statuses.

`labels.py` has the label, `listing.py` the buckets, and `deletions.py` the note that a thread was deleted.
`Directory` is the way in.
"""
