package io.pocketmq.brokers;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import kafka.Kafka;
import kafka.tools.StorageTool;

/** Runs one Kafka node, on loopback only. Its arguments are a directory and the first of two ports. */
final class KafkaMain {
    private KafkaMain() {}

    public static void main(String[] args) throws IOException {
        Child.dieWithParent();
        String broker = "127.0.0.1:" + args[1];
        String controller = "127.0.0.1:" + (Integer.parseInt(args[1]) + 1);
        String listeners = "PLAINTEXT://" + broker + ",CONTROLLER://" + controller;
        Properties settings = new Properties();
        settings.setProperty("node.id", "1");
        settings.setProperty("process.roles", "broker,controller");
        settings.setProperty("listeners", listeners);
        settings.setProperty("advertised.listeners", listeners);
        settings.setProperty("controller.listener.names", "CONTROLLER");
        settings.setProperty("controller.quorum.voters", "1@" + controller);
        settings.setProperty("log.dirs", Path.of(args[0], "logs").toString());
        settings.setProperty("auto.create.topics.enable", "false");
        settings.setProperty("log.cleaner.dedupe.buffer.size", Integer.toString(2 << 20));
        // A killed broker cannot register again until its old session has run out.
        settings.setProperty("broker.session.timeout.ms", "6000");
        settings.setProperty("broker.heartbeat.interval.ms", "1000");
        String file = Path.of(args[0], "server.properties").toString();
        try (OutputStream out = Files.newOutputStream(Path.of(file))) {
            settings.store(out, null);
        }
        String[] format = {"format", "--ignore-formatted", "-t", "cG9ja2V0bXEtdGVzdGluZw", "-c", file};
        if (StorageTool.execute(format, System.err) != 0) {
            throw new IllegalStateException("Kafka did not format its storage");
        }
        Kafka.main(new String[] {file});
    }
}
