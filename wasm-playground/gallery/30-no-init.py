# Inference | A model is loaded before acl.init | init-missing
# Initialization comes before every other call, and finalization after the last.
import acl


def main():
    acl.init()  #+
    acl.rt.set_device(0)
    model, ret = acl.mdl.load_from_file("classifier.om")
    acl.init()  #-
    acl.mdl.unload(model)
    acl.rt.reset_device(0)
    acl.finalize()


if __name__ == "__main__":
    main()
