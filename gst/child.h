// The capture child as a process, and the messages that pass between it and its parent: one
// request down, then reports up, each a packet on a socket pair.
#ifndef SC_GST_CHILD_H
#define SC_GST_CHILD_H

#include <stdint.h>
#include <sys/types.h>

#include "gst/address.h"
#include "gst/view.h"

enum { SC_CHILD_SOCKET_FD = 0, SC_CHILD_MAILBOX_FD = 3 };

typedef struct {
    pid_t parent;
    bool loop, hardware;
    int sampled; // as in sc_source
    sc_view view;
    sc_address address;
} sc_request;

typedef enum {
    SC_REPORT_ACCEPTED, // the file decodes, the pipeline parses, or the camera is being opened
    SC_REPORT_FRAME,    // the mailbox holds a new keyframe
    SC_REPORT_ENDED,
    SC_REPORT_FAULT,
    SC_REPORT_LOADED, // GStreamer is; this comes first
    SC_REPORT_KINDS
} sc_report_kind;

typedef struct {
    uint32_t kind;  // sc_report_kind
    uint32_t fault; // sc_fault
    char detail[1016];
} sc_report;

typedef struct {
    pid_t pid; // 0 when there is no child
    int socket;
} sc_child;

// The child dies with the calling thread.
bool sc_child_spawn(sc_child *child, const sc_request *request, int mailbox_fd, GError **error);

// Does not wait: the default main context reaps the child later.
void sc_child_kill(sc_child *child);

// Call when the socket is readable. The result is always well formed, with printable text: the
// child's death, or nonsense from it, comes back as a fault.
sc_report sc_child_read(const sc_child *child);

#endif
