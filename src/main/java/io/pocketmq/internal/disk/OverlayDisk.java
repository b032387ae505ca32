package io.pocketmq.internal.disk;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Keeps every change in memory, over a base that it only reads, so that the whole engine can run on a stopped, read-only
 * or live store without changing a file. The base is never mapped.
 *
 * <p>A folder's listing is taken from the base once, at first use. Bytes are read through each time, except in pages
 * that were written here. A base file is held open while it has a handle or a mapping, up to {@value BaseFiles#MAX_OPEN}
 * files; one that vanishes when it is not held is a {@link MissingFileException}. Every folder counts as existing.
 * Closing leaves the base open.
 */
public final class OverlayDisk implements Disk {
    private final Disk base;
    private final BaseFiles baseFiles;
    private final Map<String, Map<String, OverlayContent>> folders = new HashMap<>();

    public OverlayDisk(Disk base) {
        this.base = base;
        this.baseFiles = new BaseFiles(base);
    }

    @Override
    public Optional<Path> directory() {
        return base.directory();
    }

    @Override
    public String describe(String name) {
        return base.describe(name);
    }

    @Override
    public synchronized List<String> list(String folder) {
        return new ArrayList<>(entries(folder).keySet());
    }

    @Override
    public void createFolder(String folder) {
        // Not a use of the folder: its listing is taken only when it is needed.
    }

    @Override
    public synchronized DiskFile create(String name) {
        OverlayContent content = new OverlayContent(baseFiles, null);
        entries(Names.folder(name)).put(Names.file(name), content);
        return new Handle(name, content);
    }

    @Override
    public synchronized DiskFile open(String name) {
        return new Handle(name, content(name));
    }

    @Override
    public synchronized long length(String name) {
        return content(name).length();
    }

    @Override
    public synchronized void rename(String from, String to) {
        OverlayContent content = content(from);
        delete(from);
        entries(Names.folder(to)).put(Names.file(to), content);
    }

    @Override
    public synchronized void delete(String name) {
        entries(Names.folder(name)).remove(Names.file(name));
    }

    @Override
    public void forceFolder(String folder) {
        // Nothing here is durable.
    }

    @Override
    public synchronized void close() {
        baseFiles.releaseAll();
    }

    private Map<String, OverlayContent> entries(String folder) {
        Map<String, OverlayContent> entries = folders.get(folder);
        if (entries == null) {
            entries = new TreeMap<>();
            for (String file : base.list(folder)) {
                entries.put(file, new OverlayContent(baseFiles, Names.join(folder, file)));
            }
            folders.put(folder, entries);
        }
        return entries;
    }

    private OverlayContent content(String name) {
        OverlayContent content = entries(Names.folder(name)).get(Names.file(name));
        if (content == null) {
            throw new MissingFileException(describe(name), null);
        }
        return content;
    }

    /** Made, like every use of its content, under the overlay's monitor. */
    private final class Handle implements DiskFile {
        private final String name;
        private final OverlayContent content;
        private boolean closed;

        Handle(String name, OverlayContent content) {
            this.name = name;
            this.content = content;
            content.retain();
        }

        @Override
        public long length() {
            synchronized (OverlayDisk.this) {
                return whileOpen().length();
            }
        }

        @Override
        public int read(long position, byte[] target, int offset, int length) {
            synchronized (OverlayDisk.this) {
                return whileOpen().read(position, target, offset, length);
            }
        }

        @Override
        public void write(long position, byte[] source, int offset, int length) {
            synchronized (OverlayDisk.this) {
                whileOpen().write(position, source, offset, length);
            }
        }

        @Override
        public void zero(long position, long length) {
            synchronized (OverlayDisk.this) {
                whileOpen().zero(position, length);
            }
        }

        @Override
        public void setLength(long length) {
            synchronized (OverlayDisk.this) {
                whileOpen().setLength(length);
            }
        }

        @Override
        public void force() {
            // Nothing here is durable.
        }

        /** Unlike a real file it maps any length, since a live writer may have cut the base since it was measured. */
        @Override
        public Mapping map(int length) {
            synchronized (OverlayDisk.this) {
                return new PositionalMapping(new Handle(name, whileOpen()), length);
            }
        }

        @Override
        public void close() {
            synchronized (OverlayDisk.this) {
                if (!closed) {
                    closed = true;
                    content.release();
                }
            }
        }

        private OverlayContent whileOpen() {
            if (closed) {
                throw Failures.closed(describe(name));
            }
            return content;
        }
    }
}
