package io.pocketmq.internal.disk;

import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The files that an {@link OverlayDisk} holds open on its base. An open file stays readable when a live writer deletes
 * it. Past {@link #MAX_OPEN} the least recently read is closed, to be opened by name if it is wanted again. The
 * overlay's monitor guards it.
 */
final class BaseFiles {
    static final int MAX_OPEN = 256;

    private final Disk base;
    private final Map<String, DiskFile> open = new LinkedHashMap<>(16, 0.75f, true);

    BaseFiles(Disk base) {
        this.base = base;
    }

    /** Returns a handle that is good until the next call. */
    DiskFile get(String name) {
        DiskFile file = open.get(name);
        if (file == null) {
            if (open.size() == MAX_OPEN) {
                Iterator<DiskFile> eldest = open.values().iterator();
                eldest.next().close();
                eldest.remove();
            }
            file = base.open(name);
            open.put(name, file);
        }
        return file;
    }

    long length(String name) {
        DiskFile file = open.get(name);
        return file == null ? base.length(name) : file.length();
    }

    void release(String name) {
        DiskFile file = open.remove(name);
        if (file != null) {
            file.close();
        }
    }

    void releaseAll() {
        open.values().forEach(DiskFile::close);
        open.clear();
    }
}
