//! Sentinel and Cluster hand over to a replica.
