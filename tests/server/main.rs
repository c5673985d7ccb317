//! The real binary against real servers, each private to its test.

mod access;
mod chaos;
mod commands;
mod deployments;
mod devices;
mod doctor;
mod lists;
mod mqtt;
mod openapi;
mod outages;
mod payloads;
mod private_redis;
mod queue_model;
mod queue_panels;
mod queues;
mod readings;
mod settings;
mod sockets;
mod support;
mod views;
