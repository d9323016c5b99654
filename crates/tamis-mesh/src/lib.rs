//! Filters carried in packets and sensor networks.
