"""What is on screen and the rules for changing it. Views show these objects and forward intent."""
