//! Works out how a project is set up and tested.
