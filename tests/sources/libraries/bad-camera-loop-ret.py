# OpenCV's usual reading loop: `ret` is true while there are frames. The per-frame work frees its buffer twice.
import cv2

import acl


def handle(image):
    memory, _ = acl.rt.malloc(4096, 0)
    acl.rt.free(memory)
    acl.rt.free(memory)  #~ error free-invalid


acl.init()
acl.rt.set_device(0)
video = cv2.VideoCapture("clip.mp4")
while True:
    ret, image = video.read()
    if not ret:
        break
    handle(image)
acl.rt.reset_device(0)
acl.finalize()
