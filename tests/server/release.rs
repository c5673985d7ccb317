//! What an earlier release stored and was set to still opens.
