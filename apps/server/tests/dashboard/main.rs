//! The dashboard over real HTTP and real storage, and its pages in Chromium.

mod acts;
mod api;
mod import;
mod list;
mod live;
mod login;
mod pages;
mod site;
mod work;
