# Written by `aclguard sdk`, for projects that include this file whether or not they have kernels.
function(ascendc_library name)
    message(FATAL_ERROR "`${name}` needs the Ascend C compiler, which aclguard's stand-in toolkit lacks")
endfunction()

function(ascendc_fatbin_library name)
    ascendc_library(${name})
endfunction()
