/* Written by `aclguard sdk`. A stand-in for the checked copies, fills and prints of the vendor's C library.
 * All are inline, so there is nothing to link. */
#ifndef ACLGUARD_SECUREC_H
#define ACLGUARD_SECUREC_H

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int errno_t;

#ifndef EOK
#define EOK 0
#endif
/* With these, the destination has been emptied or filled. */
#define EINVAL_AND_RESET 150
#define ERANGE_AND_RESET 162
#define EOVERLAP_AND_RESET 182

#define SECUREC_MEM_MAX_LEN 0x7fffffffUL
#define SECUREC_STRING_MAX_LEN 0x7fffffffUL

static inline errno_t aclguard_check_destination(const void *dest, size_t room) {
    return room == 0 || room > SECUREC_MEM_MAX_LEN ? ERANGE : dest == NULL ? EINVAL : EOK;
}

static inline int aclguard_overlap(const void *dest, const void *src, size_t count) {
    uintptr_t to = (uintptr_t)dest, from = (uintptr_t)src;
    return to != from && (to < from ? from - to : to - from) < count;
}

static inline size_t aclguard_length(const char *text, size_t most) {
    size_t length = 0;
    while (length < most && text[length] != '\0') length++;
    return length;
}

static inline errno_t memset_s(void *dest, size_t destMax, int c, size_t count) {
    errno_t code = aclguard_check_destination(dest, destMax);
    if (code != EOK) return code;
    memset(dest, c, count < destMax ? count : destMax);
    /* Programs wipe secrets with this, so the compiler must not drop the fill. */
    __asm__ __volatile__("" : : "r"(dest) : "memory");
    return count > destMax ? ERANGE_AND_RESET : EOK;
}

static inline errno_t memmove_s(void *dest, size_t destMax, const void *src, size_t count) {
    errno_t code = aclguard_check_destination(dest, destMax);
    if (code != EOK) return code;
    if (src == NULL || count > destMax) {
        memset(dest, 0, destMax);
        return src == NULL ? EINVAL_AND_RESET : ERANGE_AND_RESET;
    }
    memmove(dest, src, count);
    return EOK;
}

static inline errno_t memcpy_s(void *dest, size_t destMax, const void *src, size_t count) {
    errno_t code = aclguard_check_destination(dest, destMax);
    if (code == EOK && src != NULL && count <= destMax && aclguard_overlap(dest, src, count)) {
        memset(dest, 0, destMax);
        return EOVERLAP_AND_RESET;
    }
    return memmove_s(dest, destMax, src, count);
}

/* Puts up to `count` characters of `src`, and a terminator, at `dest + at`. */
static inline errno_t aclguard_put_text(char *dest, size_t room, size_t at, const char *src, size_t count) {
    errno_t code = EINVAL_AND_RESET;
    if (src != NULL && at < room) {
        size_t length = aclguard_length(src, count < room - at ? count : room - at);
        code = count > SECUREC_STRING_MAX_LEN || length == room - at  ? ERANGE_AND_RESET
               : aclguard_overlap(dest + at, src, length + 1) ? EOVERLAP_AND_RESET
                                                              : EOK;
        if (code == EOK) {
            memmove(dest + at, src, length);
            dest[at + length] = '\0';
            return EOK;
        }
    }
    dest[0] = '\0';
    return code;
}

static inline errno_t strncpy_s(char *strDest, size_t destMax, const char *strSrc, size_t count) {
    errno_t code = aclguard_check_destination(strDest, destMax);
    return code != EOK ? code : aclguard_put_text(strDest, destMax, 0, strSrc, count);
}

static inline errno_t strcpy_s(char *strDest, size_t destMax, const char *strSrc) {
    return strncpy_s(strDest, destMax, strSrc, SECUREC_STRING_MAX_LEN);
}

static inline errno_t strncat_s(char *strDest, size_t destMax, const char *strSrc, size_t count) {
    errno_t code = aclguard_check_destination(strDest, destMax);
    return code != EOK ? code : aclguard_put_text(strDest, destMax, aclguard_length(strDest, destMax), strSrc, count);
}

static inline errno_t strcat_s(char *strDest, size_t destMax, const char *strSrc) {
    return strncat_s(strDest, destMax, strSrc, SECUREC_STRING_MAX_LEN);
}

/* A text of over `count` characters is cut, and one that does not fit is dropped. Both give -1. */
__attribute__((format(printf, 4, 0)))
static inline int vsnprintf_s(char *strDest, size_t destMax, size_t count, const char *format, va_list argList) {
    int length = -1;
    if (aclguard_check_destination(strDest, destMax) != EOK) return -1;
    if (format != NULL && count < SECUREC_STRING_MAX_LEN) {
        size_t room = count < destMax ? count + 1 : destMax;
        length = vsnprintf(strDest, room, format, argList);
        if (length >= 0 && (size_t)length < room) return length;
    }
    if (length < 0 || count >= destMax) strDest[0] = '\0';
    return -1;
}

__attribute__((format(printf, 3, 0)))
static inline int vsprintf_s(char *strDest, size_t destMax, const char *format, va_list argList) {
    int length = vsnprintf_s(strDest, destMax, destMax - 1, format, argList);
    if (length < 0 && aclguard_check_destination(strDest, destMax) == EOK) strDest[0] = '\0';
    return length;
}

__attribute__((format(printf, 4, 5)))
static inline int snprintf_s(char *strDest, size_t destMax, size_t count, const char *format, ...) {
    va_list arguments;
    int length;
    va_start(arguments, format);
    length = vsnprintf_s(strDest, destMax, count, format, arguments);
    va_end(arguments);
    return length;
}

__attribute__((format(printf, 3, 4)))
static inline int sprintf_s(char *strDest, size_t destMax, const char *format, ...) {
    va_list arguments;
    int length;
    va_start(arguments, format);
    length = vsprintf_s(strDest, destMax, format, arguments);
    va_end(arguments);
    return length;
}

#endif
