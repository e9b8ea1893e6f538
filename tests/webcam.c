// A V4L2 driver in user space, loaded with LD_PRELOAD. It answers for any plain file that starts
// with a `struct device`, which webcam.py writes and may change while the camera runs. A picture
// for each mode follows in the file, and every capture buffer maps that picture.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MAGIC "webcam\n"
#define BUFFERS 4

struct mode { __u32 fourcc, width, height, rate, offset, bytes; };

struct device {
    char magic[8];
    __u32 silent, error, lists_sizes, color_space, encoding, quantization;
    __u32 corrupt;  // bit n spoils buffer n of every 32
    __u32 chosen, starts, sent, mode_count;
    struct mode modes[16];
};

static long distance(const struct mode *mode, const struct v4l2_pix_format *wanted) {
    long by_size = labs((long)mode->width * mode->height - (long)wanted->width * wanted->height);
    return by_size + (mode->fourcc == wanted->pixelformat ? 0 : 1L << 30);
}

static void choose_nearest(struct device *camera, const struct v4l2_pix_format *wanted) {
    for (__u32 n = 0; n < camera->mode_count; n++)
        if (distance(camera->modes + n, wanted) < distance(camera->modes + camera->chosen, wanted))
            camera->chosen = n;
}

static int describe_format(const struct device *camera, struct v4l2_format *format) {
    const struct mode *mode = camera->modes + camera->chosen;
    format->fmt.pix = (struct v4l2_pix_format){
        .width = mode->width, .height = mode->height, .pixelformat = mode->fourcc,
        .field = V4L2_FIELD_NONE, .sizeimage = mode->bytes, .colorspace = camera->color_space,
        .ycbcr_enc = camera->encoding, .quantization = camera->quantization};
    return 0;
}

static int list_size(const struct device *camera, struct v4l2_frmsizeenum *entry) {
    if (!camera->lists_sizes) return ENOTTY;
    for (__u32 n = 0, matches = 0; n < camera->mode_count; n++) {
        const struct mode *mode = camera->modes + n;
        if (mode->fourcc != entry->pixel_format || matches++ != entry->index) continue;
        entry->type = V4L2_FRMSIZE_TYPE_DISCRETE;
        entry->discrete = (struct v4l2_frmsize_discrete){mode->width, mode->height};
        return 0;
    }
    return EINVAL;
}

static int capture(volatile struct device *camera, struct v4l2_buffer *buffer) {
    struct mode mode = camera->modes[camera->chosen];
    do usleep(1000000 / mode.rate); while (camera->silent && !camera->error);
    if (camera->error) return camera->error;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    buffer->timestamp.tv_sec = now.tv_sec;
    buffer->timestamp.tv_usec = now.tv_nsec / 1000;
    buffer->sequence = camera->sent++;
    buffer->index = buffer->sequence % BUFFERS;
    buffer->bytesused = mode.bytes;
    buffer->flags = camera->corrupt >> buffer->sequence % 32 & 1 ? V4L2_BUF_FLAG_ERROR : 0;
    return 0;
}

// Gives an errno, or 0.
static int answer(struct device *camera, __u32 request, void *argument) {
    const struct mode *mode = camera->modes + camera->chosen;
    struct v4l2_buffer *buffer = argument;
    switch (request) {
    case VIDIOC_QUERYCAP:
        ((struct v4l2_capability *)argument)->capabilities =
            V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    case VIDIOC_ENUM_FRAMESIZES:
        return list_size(camera, argument);
    case VIDIOC_S_FMT:
        if (camera->error) return camera->error;
        choose_nearest(camera, &((struct v4l2_format *)argument)->fmt.pix);
        return describe_format(camera, argument);
    case VIDIOC_G_FMT:
        return describe_format(camera, argument);
    case VIDIOC_S_PARM:
    case VIDIOC_G_PARM:
        ((struct v4l2_streamparm *)argument)->parm.capture = (struct v4l2_captureparm){
            .capability = V4L2_CAP_TIMEPERFRAME, .timeperframe = {1, mode->rate}};
        return 0;
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)argument)->count = BUFFERS;
        return 0;
    case VIDIOC_QUERYBUF:
        buffer->m.offset = mode->offset;
        buffer->length = mode->bytes + 64;  // decoders read a little past the end
        return 0;
    case VIDIOC_STREAMON:
        camera->starts++;
        camera->sent = 0;
        return 0;
    case VIDIOC_DQBUF:
        return capture(camera, buffer);
    case VIDIOC_G_INPUT:
        *(int *)argument = 0;
        return 0;
    case VIDIOC_ENUMINPUT:
    case VIDIOC_QBUF:
    case VIDIOC_STREAMOFF:
        return 0;
    default:
        return ENOTTY;
    }
}

int ioctl(int file, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    char start[sizeof MAGIC];
    if (_IOC_TYPE(request) != 'V' || pread(file, start, sizeof start, 0) != sizeof start ||
        memcmp(start, MAGIC, sizeof start))
        return syscall(SYS_ioctl, file, request, argument);

    struct device *camera = mmap(NULL, sizeof *camera, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (camera == MAP_FAILED) return -1;
    int error = answer(camera, request, argument);
    munmap(camera, sizeof *camera);
    errno = error;
    return error ? -1 : 0;
}
