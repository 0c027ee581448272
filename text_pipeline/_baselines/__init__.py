"""The pretrained systems that Table 2 compares with. They are not for use on their own."""
