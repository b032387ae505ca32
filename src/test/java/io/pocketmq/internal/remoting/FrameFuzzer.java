package io.pocketmq.internal.remoting;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * A Jazzer target: {@code bin/fuzz FrameFuzzer 300}. Any bytes are frames or a clean refusal, a frame is the same after it has been written
 * and read again, and so is each message in it after it has been stored.
 */
public final class FrameFuzzer {
    private FrameFuzzer() {}

    public static void fuzzerTestOneInput(byte[] input) throws IOException {
        check(input);
        // The same bytes as a header of either kind, and as a body, so that little time goes on guessing lengths.
        for (int kind = 0; kind < 2; kind++) {
            check(ByteBuffer.allocate(8 + input.length)
                    .putInt(4 + input.length)
                    .putInt(kind << 24 | input.length)
                    .put(input)
                    .array());
        }
        checkBody(Frame.of(RequestCode.SEND_BATCH).withBody(input));
        checkBody(Frame.of(RequestCode.SEND, "f", 1).withBody(input));
        checkBody(Frame.of(RequestCode.SEND, "i", new String(input, UTF_8)));
    }

    /** Returns how many frames the bytes hold before the first fault. */
    static int check(byte[] bytes) throws IOException {
        InputStream in = new ByteArrayInputStream(bytes);
        for (int frames = 0; ; frames++) {
            Frame frame;
            try {
                frame = FrameCodec.read(in);
            } catch (ProtocolException | EOFException e) {
                return frames;
            }
            if (frame == null) {
                return frames;
            }
            checkWrittenAgain(frame);
            checkBody(frame);
        }
    }

    private static void checkWrittenAgain(Frame frame) throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        FrameCodec.write(out, frame);
        String text = frame.remark() + frame.fields();
        if (out.size() < FrameCodec.MAX_HEADER_BYTES && UTF_8.newEncoder().canEncode(text)) {
            Frame again = FrameCodec.read(new ByteArrayInputStream(out.toByteArray()));
            require(again.head().equals(frame.head())
                    && again.fields().equals(frame.fields())
                    && Arrays.equals(again.body(), frame.body()));
        }
    }

    private static void checkBody(Frame frame) {
        try {
            frame.json().objects("consumerDataSet").forEach(consumer -> consumer.text("groupName"));
        } catch (IllegalArgumentException e) {
            require(e.getMessage().contains("JSON"));
        }
        try {
            for (ClientMessage sent : new SendRequest(frame).messages(64 << 10)) {
                ClientMessage shown = ClientMessage.of(sent.toBuilder("t").build(), MessageId.parse("0".repeat(32)), 0);
                sent.properties().putIfAbsent(PropertyText.UNIQUE_ID, "0".repeat(32));
                require(Arrays.equals(shown.body(), sent.body())
                        && shown.envelope().equals(sent.envelope()));
                require(sent.propertyBytes().length > ClientMessage.NEW_PROPERTY_BYTES
                        || shown.properties().equals(sent.properties()));
                require(new MessageRecords(1).add(shown, new MessageQueue("t", 0), 0, 0, 0));
            }
        } catch (IllegalArgumentException e) {
            require(e.getMessage() != null);
        }
    }

    private static void require(boolean holds) {
        if (!holds) {
            throw new AssertionError("A frame or a message has changed");
        }
    }
}
