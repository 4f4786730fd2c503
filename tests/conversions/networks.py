"""Ordinary Keras code. Each function takes the input layer that its decorator describes."""

import keras
from keras import layers, ops

NETWORKS = {}


def network(*shape, dtype="float32", recurrent=False):
    """The converter needs a recurrent layer's batch to be fixed, and crashes calibrating one that is not unrolled."""

    def register(function):
        def build(unroll):
            x = keras.Input(shape, 1 if recurrent else None, dtype, name="input")
            return keras.Model(x, function(x, unroll=unroll) if recurrent else function(x))

        NETWORKS[function.__name__] = build
        return function

    return register


def chain(x, *stack):
    for layer in stack:
        x = layer(x)
    return x


def classify(x):
    return layers.Dense(5, "softmax")(x)


@network(64)
def dense(x):
    return classify(chain(x, layers.Dense(48, "relu"), layers.Dropout(0.2), layers.Dense(32, "tanh")))


@network(64, 6)
def conv1d(x):
    x = chain(x, layers.Conv1D(16, 5, activation="relu"), layers.MaxPooling1D())
    x = chain(x, layers.Conv1D(32, 3, 2, "same", activation="relu"), layers.AveragePooling1D(2))
    return classify(layers.GlobalAveragePooling1D()(x))


@network(28, 28, 1)
def cnn_batch_norm(x):
    for channels in (8, 16, 32):
        x = chain(x, layers.Conv2D(channels, 3, padding="same"), layers.BatchNormalization(), layers.ReLU())
        x = layers.MaxPooling2D()(x)
    return classify(chain(x, layers.Flatten(), layers.Dense(32, "relu"), layers.BatchNormalization()))


@network(96, 96, 3)
def mobilenet_v2(x):
    return keras.applications.MobileNetV2(x.shape[1:], 0.35, weights=None, classes=10)(x)


@network(96, 96, 3)
def mobilenet_v3(x):
    return keras.applications.MobileNetV3Small(x.shape[1:], 0.75, weights=None, classes=10)(x)


@network(12, 8, recurrent=True)
def lstm(x, **rnn):
    return classify(chain(x, layers.LSTM(32, return_sequences=True, **rnn), layers.LSTM(16, **rnn)))


@network(12, 8, recurrent=True)
def gru(x, **rnn):
    return classify(layers.GRU(32, **rnn)(x))


@network(6, 8)
def unrolled(x):
    return classify(
        chain(x, layers.GRU(24, return_sequences=True, unroll=True), layers.LSTM(20, unroll=True))
    )


@network(12, 8, recurrent=True)
def simple_rnn(x, **rnn):
    return layers.TimeDistributed(layers.Dense(3))(layers.SimpleRNN(40, return_sequences=True, **rnn)(x))


@network(10, 8, recurrent=True)
def bidirectional(x, **rnn):
    x = layers.Bidirectional(layers.LSTM(16, return_sequences=True, **rnn))(x)
    return classify(layers.Bidirectional(layers.GRU(12, **rnn))(x))


@network(10, 4, recurrent=True)
def lstm_autoencoder(x, **rnn):
    x = chain(
        x, layers.LSTM(20, **rnn), layers.RepeatVector(10), layers.LSTM(20, return_sequences=True, **rnn)
    )
    return layers.Dense(4)(x)


@network(24, 16, 1, recurrent=True)
def crnn(x, **rnn):
    x = chain(x, layers.Conv2D(8, 3, 2, "same", activation="relu"), layers.Reshape((12, -1)))
    return classify(layers.GRU(24, **rnn)(x))


@network(28, 28, 1)
def autoencoder(x):
    x = chain(x, *(layers.Conv2D(n, 3, 2, "same", activation="relu") for n in (16, 8)))
    x = chain(x, *(layers.Conv2DTranspose(n, 3, 2, "same", activation="relu") for n in (16, 16)))
    return layers.Conv2D(1, 3, padding="same", activation="sigmoid")(x)


@network(48, 2)
def autoencoder_1d(x):
    x = chain(x, layers.Conv1D(32, 7, 2, "same", activation="relu"), layers.UpSampling1D())
    return chain(x, layers.Conv1DTranspose(16, 7, 2, "same", activation="relu"), layers.Cropping1D(24))


@network(16, 32)
def attention(x):
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 8)(x, x))
    x = layers.LayerNormalization()(x + chain(x, layers.Dense(64, "gelu"), layers.Dense(32)))
    return classify(layers.GlobalAveragePooling1D()(x))


@network(12, 32)
def causal_attention(x):
    x = layers.MultiHeadAttention(2, 16)(x, x, use_causal_mask=True)
    return layers.Attention()([x, x]) + layers.AdditiveAttention()([x, x])


@network(20, dtype="int32")
def embedding(x):
    x = chain(x, layers.Embedding(100, 16), layers.Conv1D(24, 3, activation="relu"))
    return layers.Dense(1, "sigmoid")(layers.GlobalMaxPooling1D()(x))


@network(10, dtype="int32", recurrent=True)
def masked_embedding(x, **rnn):
    x = chain(x, layers.Embedding(100, 16, mask_zero=True), layers.LSTM(16, return_sequences=True, **rnn))
    return classify(layers.GlobalAveragePooling1D()(x))


@network(32, 32, 3)
def unet(x):
    skip = layers.Conv2D(8, 3, padding="same", activation="relu")(x)
    x = chain(skip, layers.MaxPooling2D(), layers.SeparableConv2D(16, 3, 2, "same"), layers.LeakyReLU())
    x = chain(x, layers.UpSampling2D(), layers.Conv2D(8, 3, padding="same"), layers.PReLU(shared_axes=[1, 2]))
    x = layers.Concatenate()([skip, layers.UpSampling2D(interpolation="bilinear")(x)])
    return layers.Conv2D(3, 1, activation="softmax")(x)


@network(24, 24, 3)
def squeeze_excite(x):
    x = chain(
        x, layers.Rescaling(0.5, -0.1), layers.ZeroPadding2D(), layers.Conv2D(32, 3, 2, activation="swish")
    )
    y = layers.DepthwiseConv2D(5, padding="same", activation="hard_swish")(x)
    gate = chain(y, layers.GlobalAveragePooling2D(), layers.Dense(8, "relu"), layers.Dense(32, "sigmoid"))
    x = x + layers.Multiply()([y, layers.Reshape((1, 1, 32))(gate)])
    return classify(layers.GlobalMaxPooling2D()(x))


@network(40, 4)
def temporal_convolution(x):
    x = layers.Conv1D(24, 1)(x)
    for rate in (1, 2, 4):
        x += layers.Conv1D(24, 3, padding="causal", dilation_rate=rate, activation="relu")(x)
    return classify(layers.SeparableConv1D(8, 3)(x)[:, -1])


@network(20, 20, 4)
def dilated_and_grouped(x):
    x = chain(x, layers.Conv2D(32, 3, padding="same", dilation_rate=2), layers.Conv2D(32, 3, groups=4))
    x = chain(x, layers.DepthwiseConv2D(3, dilation_rate=2, depth_multiplier=2), layers.GroupNormalization(4))
    return chain(x, layers.Cropping2D(2), layers.AveragePooling2D(3, 2, "same"), layers.Permute((3, 1, 2)))


@network(30, 26, 3)
def preprocessing(x):
    x = chain(x, layers.CenterCrop(24, 24), layers.Resizing(16, 16), layers.RandomFlip())
    x = chain(x, layers.Normalization(mean=[0.1, 0.2, 0.3], variance=[1, 2, 3]), layers.Conv2D(8, 3))
    return chain(x, layers.Flatten(), layers.Dense(16), layers.UnitNormalization())


@network(40)
def activations(x):
    names = "elu selu softplus softsign exponential hard_sigmoid mish relu6 leaky_relu log_softmax celu"
    x = layers.Dense(32)(x)
    return [layers.Activation(name)(x) for name in names.split()]


@network(24)
def merges(x):
    a, b = layers.Dense(48)(x), layers.Dense(48)(x)
    kinds = layers.Subtract, layers.Average, layers.Maximum, layers.Minimum
    joined = layers.Concatenate()(
        [*(kind()([a, b]) for kind in kinds), layers.Dot(1, normalize=True)([a, b])]
    )
    return classify(joined), layers.Dense(1)(joined)


@network(6, 10, 10, 2)
def conv3d(x):
    x = chain(x, layers.Conv3D(8, 3, padding="same", activation="relu"), layers.Conv3D(8, 3, (1, 2, 2)))
    return classify(layers.GlobalAveragePooling3D()(x))


@network(4, 8, 8, 2, recurrent=True)
def conv_lstm(x, **rnn):
    x = layers.ConvLSTM2D(4, 3, **rnn)(layers.TimeDistributed(layers.Conv2D(4, 3))(x))
    return classify(layers.Flatten()(x))


@network(16, 16, 3)
def vision_transformer(x):
    x = chain(ops.image.extract_patches(x, 4), layers.Reshape((16, 48)), layers.Dense(32))
    x = layers.RMSNormalization()(x + layers.Embedding(16, 32)(ops.arange(16)))
    return classify(layers.Flatten()(x + layers.GroupQueryAttention(8, 4, 2)(x, x)))


@network(7, 7, 8)
def generator(x):
    x = chain(x, layers.Conv2DTranspose(16, 4, 2), layers.BatchNormalization(), layers.LeakyReLU())
    x = chain(
        x, layers.Conv2DTranspose(8, 5, (1, 3), "same"), layers.Conv2DTranspose(4, 2, 3, activation="tanh")
    )
    return ops.image.resize(x, (20, 20), "nearest")


@network(12, 16)
def arithmetic(x):
    x = ops.clip(layers.EinsumDense("abc,cd->abd", (12, 64), bias_axes="d")(x), -1, 2)
    x = ops.log1p(ops.power(ops.sqrt(ops.abs(x) + 0.1) + ops.var(x, -1, True), 2))
    return chain(ops.cumsum(x, 1), layers.ZeroPadding1D(2), layers.ReLU(4.0, 0.1), layers.Softmax(1))
