//! Large requests and large data stay within their budgets.
