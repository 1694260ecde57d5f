# Written by `aclguard sdk`. Source it to build and run against the stand-in toolkit.
export ASCEND_HOME_PATH=@ROOT@
export ASCEND_TOOLKIT_HOME="$ASCEND_HOME_PATH"
export ASCEND_INSTALL_PATH="$ASCEND_HOME_PATH"
export ASCEND_OPP_PATH="$ASCEND_HOME_PATH/opp"
export DDK_PATH="$ASCEND_HOME_PATH"
export NPU_HOST_LIB="$ASCEND_HOME_PATH/runtime/lib64/stub"
# The vendor's older samples read this, but the name may be another tool's.
export INSTALL_DIR="${INSTALL_DIR:-$ASCEND_HOME_PATH}"
export PATH="$ASCEND_HOME_PATH/bin${PATH:+:$PATH}"
export LD_LIBRARY_PATH="$ASCEND_HOME_PATH/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$ASCEND_HOME_PATH/python/site-packages"
