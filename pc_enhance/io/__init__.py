"""Point files, bags and KITTI folders."""
