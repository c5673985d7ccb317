//! Scripts while a Cluster slot moves.
