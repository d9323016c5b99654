//! Bulk, reported, listed and spam mail, and a searchable encrypted index.
