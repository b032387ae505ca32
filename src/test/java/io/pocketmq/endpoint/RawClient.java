package io.pocketmq.endpoint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.FrameCodec;
import io.pocketmq.internal.remoting.PropertyText;
import io.pocketmq.internal.remoting.RequestCode;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A socket on which a test sends exactly the frames that it wants, and sees each answer. */
final class RawClient implements AutoCloseable {
    /** A message in an answer. */
    record Pulled(long offset, long position, int retries, String body, Map<String, String> properties) {}

    final Socket socket = new Socket();

    /** The requests that the endpoint has made. */
    final List<Frame> told = new ArrayList<>();

    RawClient(int port) throws IOException {
        socket.setReceiveBufferSize(8 << 10);
        socket.connect(new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), port));
        socket.setSoTimeout(60_000);
        socket.setTcpNoDelay(true);
    }

    static Frame send(String topic, int queue, String body, String... properties) {
        Map<String, String> map = new LinkedHashMap<>();
        for (int i = 0; i < properties.length; i += 2) {
            map.put(properties[i], properties[i + 1]);
        }
        return Frame.of(RequestCode.SEND, "a", "senders", "b", topic, "e", queue, "i", PropertyText.format(map))
                .withBody(body.getBytes(UTF_8));
    }

    /** Returns a pull of queue 0 that carries its filter, and does not wait. */
    static Frame pull(String group, String topic, long offset) {
        return onQueue(RequestCode.PULL, group, topic).with("queueOffset", offset, "maxMsgNums", 32, "sysFlag", 4);
    }

    static Frame waitingPull(String group, String topic, long offset) {
        return pull(group, topic, offset).with("sysFlag", 6, "suspendTimeoutMillis", 3_600_000);
    }

    static Frame onQueue(int code, String group, String topic) {
        return Frame.of(code, "consumerGroup", group, "topic", topic, "queueId", 0);
    }

    static Frame json(int code, String text) {
        return Frame.of(code).withBody(text.replace('\'', '"').getBytes(UTF_8));
    }

    static Frame heartbeat(String clientId, String group, String topic, String tags) {
        return json(RequestCode.HEARTBEAT, """
                {'clientID':'%s','consumerDataSet':[{'groupName':'%s','subscriptionDataSet':[
                  {'topic':'%s','subString':'%s'},{'topic':'%%RETRY%%%2$s'}]}]}""".formatted(clientId, group, topic, tags));
    }

    static Frame lock(int code, String clientId, String group, String topic) {
        return json(
                code,
                "{'consumerGroup':'%s','clientId':'%s','mqSet':[{'topic':'%s','queueId':0}]}"
                        .formatted(group, clientId, topic));
    }

    void write(Frame request) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        FrameCodec.write(bytes, request);
        socket.getOutputStream().write(bytes.toByteArray());
    }

    /** Returns the next answer, or null once the endpoint has closed the connection. */
    Frame answer() throws IOException {
        for (Frame frame = read(); frame != null; frame = read()) {
            if (!frame.isOneWay()) {
                return frame;
            }
            told.add(frame);
        }
        return null;
    }

    Frame awaitTold(int code) throws IOException {
        while (told.stream().noneMatch(frame -> frame.code() == code)) {
            told.add(Objects.requireNonNull(read()));
        }
        Frame first =
                told.stream().filter(frame -> frame.code() == code).findFirst().orElseThrow();
        told.remove(first);
        return first;
    }

    private Frame read() throws IOException {
        try {
            return FrameCodec.read(socket.getInputStream());
        } catch (SocketException | EOFException e) {
            return null;
        }
    }

    Frame call(Frame request) throws IOException {
        write(request);
        return answer();
    }

    Frame ok(Frame request) throws IOException {
        Frame answer = call(request);
        assertThat(answer.code()).as(answer.remark()).isZero();
        return answer;
    }

    String refused(int code, Frame request) throws IOException {
        Frame answer = call(request);
        assertThat(answer.code()).as(answer.remark()).isEqualTo(code);
        return answer.remark();
    }

    /** Returns once the endpoint has served every earlier request that does not wait. */
    void settle() throws IOException {
        assertThat(new String(ok(Frame.of(RequestCode.CLUSTER)).body(), UTF_8)).contains("clusterAddrTable");
    }

    /** Decodes an answer's messages with RocketMQ's own decoder. */
    static List<Pulled> messages(Frame answer) {
        return org.apache.rocketmq.common.message.MessageDecoder.decodes(ByteBuffer.wrap(answer.body())).stream()
                .map(one -> new Pulled(
                        one.getQueueOffset(),
                        one.getCommitLogOffset(),
                        one.getReconsumeTimes(),
                        one.getBody() == null ? "" : new String(one.getBody(), UTF_8),
                        one.getProperties()))
                .toList();
    }

    static List<String> bodies(Frame answer) {
        return messages(answer).stream().map(Pulled::body).toList();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
