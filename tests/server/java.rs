//! What Java's default serializer stores.
