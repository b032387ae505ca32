package io.pocketmq.internal.disk;

/** An open file. Thread-safe, and a force holds up no read or write. It fails as {@link Disk} describes. */
public interface DiskFile extends AutoCloseable {
    long length();

    /** Reads up to {@code length} bytes and returns how many it read, which is fewer only at the end of the file. */
    int read(long position, byte[] target, int offset, int length);

    /** Writes all of the bytes, growing the file if need be. After a failure, any part of them may have been written. */
    void write(long position, byte[] source, int offset, int length);

    /** Writes real zeros, so that the space is allocated and a mapping can safely write there. */
    void zero(long position, long length);

    /** Cuts the file, or extends it with a hole that takes no space. */
    void setLength(long length);

    /** Makes the length and every write so far durable, including those through any mapping of this file. */
    void force();

    /** Maps the first {@code length} bytes, which the file must have. The mapping outlives this handle. */
    Mapping map(int length);

    /** Closes the handle. It never fails, and can be repeated. */
    @Override
    void close();
}
