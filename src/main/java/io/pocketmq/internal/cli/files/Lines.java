package io.pocketmq.internal.cli.files;

import io.pocketmq.internal.cli.text.Text;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Reads a text file by lines, however it was saved: with any line ends, and as UTF-8 or, after a byte order mark, UTF-16.
 * Bytes that are not text are refused on their own line, and are never replaced.
 */
final class Lines implements Closeable {
    private static final char BYTE_ORDER_MARK = 0xFEFF;

    private final InputStream in;
    private final CharsetDecoder decoder;
    private final ByteBuffer bytes = ByteBuffer.allocate(1 << 16);
    private final CharBuffer chars = CharBuffer.allocate(1 << 16).flip();
    private final long longest;
    private boolean afterReturn;
    private long number;
    private long bytesRead;

    /** Opens a file whose lines may have up to a number of characters. A JSON escape counts as one. */
    Lines(Path file, long longest) throws IOException {
        this.longest = longest;
        in = new BufferedInputStream(Files.newInputStream(file));
        in.mark(2);
        int first = (in.read() << 8) | in.read();
        in.reset();
        decoder = (first == 0xFEFF || first == 0xFFFE ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8).newDecoder();
        bytes.flip();
    }

    /** Returns the number of the line that was read last, or that could not be read. */
    long number() {
        return number;
    }

    long bytesRead() {
        return bytesRead;
    }

    /** Returns the next line that is not blank, or null at the end. */
    @Nullable
    String next() throws IOException {
        StringBuilder line = new StringBuilder();
        number++;
        long counted = 0;
        boolean escaping = false;
        while (chars.hasRemaining() || fill()) {
            char c = chars.get();
            boolean secondHalf = afterReturn && c == '\n';
            afterReturn = c == '\r';
            if (c != '\r' && c != '\n') {
                // Joining two files leaves a mark at the start of a later line too.
                if (!line.isEmpty() || (c != BYTE_ORDER_MARK && !Character.isWhitespace(c))) {
                    line.append(c);
                    counted += !escaping ? 1 : c == 'u' ? -4 : 0;
                    escaping = !escaping && c == '\\';
                }
                if (counted > longest) {
                    throw new IllegalArgumentException("It is longer than " + Text.count(longest, "character")
                            + ", which is more than the largest message that the store's maxBodyBytes allows");
                }
            } else if (!line.isEmpty()) {
                break;
            } else if (!secondHalf) {
                number++;
            }
        }
        return line.isEmpty() ? null : line.toString();
    }

    private boolean fill() throws IOException {
        chars.clear();
        CoderResult result = decoder.decode(bytes, chars, false);
        while (chars.position() == 0 && result.isUnderflow()) {
            bytes.compact();
            int read = in.read(bytes.array(), bytes.position(), bytes.remaining());
            bytes.position(bytes.position() + Math.max(0, read)).flip();
            if (read < 0) {
                break;
            }
            bytesRead += read;
            result = decoder.decode(bytes, chars, false);
        }
        chars.flip();
        if (!chars.hasRemaining() && bytes.hasRemaining()) {
            throw new IllegalArgumentException("It is not " + decoder.charset()
                    + " text. Save the file as UTF-8, and put a binary body in \"bodyBase64\"");
        }
        return chars.hasRemaining();
    }

    @Override
    public void close() throws IOException {
        in.close();
    }
}
