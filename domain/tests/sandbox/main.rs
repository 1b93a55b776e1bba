//! What a confined process may reach, use and spend.

mod hosts;
mod limits;
mod prices;
