/* A GStreamer plugin with the names of a Jetson's decoder and converter, made of software elements. */
#include <gst/gst.h>
#include <stdio.h>

typedef struct {
    const char *name, *class;
    guint rank;
    const char *sink_caps, *inside;
} Kind;

static const Kind kinds[] = {
    /* Like NVIDIA's, it takes only whole frames of a byte stream. parsebin gives what the decoder of top rank takes. */
    {"nvv4l2decoder", "Codec/Decoder/Video/Hardware", GST_RANK_PRIMARY + 11,
     "video/x-h264,stream-format=byte-stream,alignment=au;video/x-h265,stream-format=byte-stream,alignment=au",
     "capsfilter name=sink ! decodebin force-sw-decoders=true ! identity name=src"},
    {"nvvidconv", "Filter/Converter/Video", GST_RANK_NONE, "video/x-raw", "capsfilter name=sink ! videoconvert name=src"},
};

static void class_init(gpointer class, gpointer data) {
    const Kind *kind = data;
    GstCaps *caps = gst_caps_from_string(kind->sink_caps);
    g_type_set_qdata(G_TYPE_FROM_CLASS(class), g_quark_from_string("kind"), data);
    gst_element_class_set_static_metadata(class, kind->name, kind->class, "A stand-in", "edgecaps");
    gst_element_class_add_pad_template(class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
}

/* The pad of that name, of the element of that name. */
static void expose(GstElement *self, GstElement *inside, const char *name) {
    GstPad *pad = gst_ghost_pad_new(name, gst_element_get_static_pad(gst_bin_get_by_name(GST_BIN(inside), name), name));
    gst_element_add_pad(inside, pad);
    gst_element_add_pad(self, gst_ghost_pad_new(name, pad));
}

static void instance_init(GTypeInstance *instance, gpointer class) {
    const Kind *kind = g_type_get_qdata(G_TYPE_FROM_CLASS(class), g_quark_from_string("kind"));
    GstElement *self = GST_ELEMENT(instance), *inside = gst_parse_bin_from_description(kind->inside, FALSE, NULL);
    gst_bin_add(GST_BIN(self), inside);
    gst_util_set_object_arg(G_OBJECT(gst_bin_get_by_name(GST_BIN(inside), "sink")), "caps", kind->sink_caps);
    expose(self, inside, "sink");
    expose(self, inside, "src");
    printf("%s prints, as NVIDIA's does\n", kind->name);
    fflush(stdout);
    if (g_getenv("STANDIN_PRINTS")) /* Argus does not flush its reasons either. */
        printf("%s\n", g_getenv("STANDIN_PRINTS"));
}

static gboolean plugin_init(GstPlugin *plugin) {
    for (const Kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
        GTypeInfo info = {sizeof(GstBinClass), NULL, NULL, class_init, NULL, kind, sizeof(GstBin), 0, instance_init};
        gst_element_register(plugin, kind->name, kind->rank, g_type_register_static(GST_TYPE_BIN, kind->name, &info, 0));
    }
    return TRUE;
}

#define PACKAGE "edgecaps"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, nvidia, "Stand-ins", plugin_init, "1", "unknown", PACKAGE, PACKAGE)
