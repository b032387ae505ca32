package io.pocketmq.internal.remoting;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes frames. Numbers are big-endian.
 *
 * <pre>
 * int      the length of the rest
 * byte     the kind of header: 0 for JSON, 1 for binary
 * 3 bytes  the length of the header
 * the header, and then the body
 * </pre>
 *
 * Clients send either kind of header, and accept JSON in answer to both.
 */
public final class FrameCodec {
    /** The longest frame, with its length. RocketMQ's client has the same limit. */
    public static final int MAX_FRAME_BYTES = 16 << 20;

    /** It has room for the most properties that a message can have, with every character escaped. */
    static final int MAX_HEADER_BYTES = 256 << 10;

    private static final int JSON = 0;
    private static final int BINARY = 1;

    /** How a TLS connection begins, in place of a length. */
    private static final int TLS_HANDSHAKE = 0x1603;

    /** How an HTTP/2 connection begins, which is what gRPC uses: "PRI ". */
    private static final int HTTP2_PREFACE = 0x50524920;

    /** Each at its number in a binary header. */
    private static final List<String> LANGUAGES = List.of(
            "JAVA", "CPP", "DOTNET", "PYTHON", "DELPHI", "ERLANG", "RUBY", "OTHER", "HTTP", "GO", "PHP", "OMS", "RUST");

    private FrameCodec() {}

    /**
     * Reads the next frame, or returns null at the end of the stream. It takes memory only for bytes that have arrived.
     *
     * @throws ProtocolException if the bytes are not a frame
     */
    public static @Nullable Frame read(InputStream in) throws IOException {
        byte[] start = in.readNBytes(Integer.BYTES);
        if (start.length == 0) {
            return null;
        }
        int length = ByteBuffer.wrap(whole(start, Integer.BYTES)).getInt();
        if (length < Integer.BYTES || length > MAX_FRAME_BYTES - Integer.BYTES) {
            throw new ProtocolException(explain(length));
        }
        int word = ByteBuffer.wrap(readExactly(in, Integer.BYTES)).getInt();
        int kind = word >>> 24;
        int headerLength = word & 0xFFFFFF;
        if (kind != JSON && kind != BINARY) {
            throw new ProtocolException("a header is of the unknown kind " + kind);
        } else if (headerLength > Math.min(MAX_HEADER_BYTES, length - Integer.BYTES)) {
            throw new ProtocolException("a header has " + headerLength + " bytes, in a frame of " + length
                    + ", and the limit is " + MAX_HEADER_BYTES);
        }
        byte[] header = readExactly(in, headerLength);
        Frame frame;
        try {
            frame = kind == JSON ? fromJson(header) : fromBinary(ByteBuffer.wrap(header));
        } catch (IllegalArgumentException e) {
            throw new ProtocolException("a header cannot be read: " + e.getMessage());
        } catch (BufferUnderflowException e) {
            throw new ProtocolException("a binary header ends too soon");
        }
        return frame.withBody(readExactly(in, length - Integer.BYTES - headerLength));
    }

    private static String explain(int length) {
        if (length >>> 16 == TLS_HANDSHAKE) {
            return "it uses TLS, which the endpoint does not";
        } else if (length == HTTP2_PREFACE) {
            return "it uses gRPC, and the endpoint serves only the remoting protocol of rocketmq-client";
        }
        return "a frame has " + Integer.toUnsignedLong(length) + " bytes, but must have 4 to "
                + (MAX_FRAME_BYTES - Integer.BYTES);
    }

    private static byte[] readExactly(InputStream in, int length) throws IOException {
        return whole(in.readNBytes(length), length);
    }

    private static byte[] whole(byte[] bytes, int length) throws EOFException {
        if (bytes.length < length) {
            throw new EOFException("The connection ended inside a frame");
        }
        return bytes;
    }

    private static Frame fromJson(byte[] header) {
        JsonObject json = JsonReader.readObject(header);
        Frame.Head head = new Frame.Head(
                json.integer("code"),
                json.integer("flag", 0),
                json.integer("opaque", 0),
                json.integer("version", 0),
                known(json.text("language", "OTHER")),
                json.text("remark", ""));
        return new Frame(head, json.texts("extFields"), new byte[0]);
    }

    private static String known(String language) {
        return LANGUAGES.contains(language) ? language : "OTHER";
    }

    private static Frame fromBinary(ByteBuffer in) {
        int code = in.getShort();
        int language = Byte.toUnsignedInt(in.get());
        int version = in.getShort();
        int id = in.getInt();
        int flags = in.getInt();
        String remark = text(in, in.getInt());
        ByteBuffer pairs = ByteBuffer.wrap(bytes(in, in.getInt()));
        Map<String, String> fields = new HashMap<>();
        while (pairs.hasRemaining()) {
            fields.put(text(pairs, pairs.getShort()), text(pairs, pairs.getInt()));
        }
        String name = language < LANGUAGES.size() ? LANGUAGES.get(language) : "OTHER";
        return new Frame(new Frame.Head(code, flags, id, version, name, remark), fields, new byte[0]);
    }

    static String text(ByteBuffer in, int length) {
        return new String(bytes(in, length), UTF_8);
    }

    /** Takes some bytes, and believes no length that the buffer cannot hold. */
    static byte[] bytes(ByteBuffer in, int length) {
        if (length < 0 || length > in.remaining()) {
            throw new BufferUnderflowException();
        }
        byte[] bytes = new byte[length];
        in.get(bytes);
        return bytes;
    }

    /** Writes a frame, without flushing. */
    public static void write(OutputStream out, Frame frame) throws IOException {
        Frame.Head head = frame.head();
        Map<String, Object> json = new LinkedHashMap<>();
        json.put("code", head.code());
        json.put("flag", head.flags());
        json.put("opaque", head.id());
        json.put("version", head.version());
        json.put("language", head.language());
        json.put("extFields", frame.fields());
        if (!head.remark().isEmpty()) {
            json.put("remark", head.remark());
        }
        byte[] header = JsonWriter.write(json);
        out.write(ByteBuffer.allocate(2 * Integer.BYTES)
                .putInt(Integer.BYTES + header.length + frame.body().length)
                .putInt(header.length)
                .array());
        out.write(header);
        out.write(frame.body());
    }
}
