"""Pretrained networks on real pixels: objects, kinds of place and floors."""
