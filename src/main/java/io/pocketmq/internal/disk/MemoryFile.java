package io.pocketmq.internal.disk;

import java.util.Objects;

/** A handle on a file of a {@link MemoryDisk}. A use after close fails, as it would on a real file. */
final class MemoryFile implements DiskFile {
    private final String name;
    private final MemoryContent content;
    private volatile boolean closed;

    MemoryFile(String name, MemoryContent content) {
        this.name = name;
        this.content = content;
    }

    @Override
    public long length() {
        return content().length();
    }

    @Override
    public int read(long position, byte[] target, int offset, int length) {
        int count = (int) Math.max(0, Math.min(length, length() - position));
        content.pages().read(position, target, offset, count);
        return count;
    }

    @Override
    public void write(long position, byte[] source, int offset, int length) {
        content().write(position, source, offset, length);
    }

    @Override
    public void zero(long position, long length) {
        content().zero(position, length);
    }

    @Override
    public void setLength(long length) {
        content().setLength(length);
    }

    @Override
    public void force() {
        content().force();
    }

    @Override
    public Mapping map(int length) {
        Handles.checkMappable(name, length, length());
        return new View(content, length);
    }

    @Override
    public void close() {
        closed = true;
    }

    private MemoryContent content() {
        if (closed) {
            throw Failures.closed(name);
        }
        return content;
    }

    private static final class View implements Mapping {
        private final MemoryContent content;
        private final Pages pages;

        /** Zero once closed, so that a late access, which could crash on a real file, fails its bounds check. */
        private int size;

        View(MemoryContent content, int size) {
            this.content = content;
            this.pages = content.pages();
            this.size = size;
        }

        @Override
        public void get(int position, byte[] target, int offset, int length) {
            pages.read(checked(position, length), target, offset, length);
        }

        @Override
        public void put(int position, byte[] source, int offset, int length) {
            content.put(checked(position, length), source, offset, length);
        }

        @Override
        public void putInt(int position, int value) {
            content.putNumber(checked(position, Integer.BYTES), Integer.BYTES, value);
        }

        @Override
        public void putLong(int position, long value) {
            content.putNumber(checked(position, Long.BYTES), Long.BYTES, value);
        }

        @Override
        public void force(int position, int length) {
            content.force(checked(position, length), (long) position + length);
        }

        @Override
        public void close() {
            size = 0;
        }

        private int checked(int position, int length) {
            return Objects.checkFromIndexSize(position, /* size= */ length, /* length= */ size);
        }
    }
}
