# What models must give on public inputs. `versa models check` reads it through answers.py.
inputs:
  toolkit-test1.wav:
    url: https://raw.githubusercontent.com/wavlab-speech/versa/c398480a4f3cc154c911693cea9960f62f9eede2/test/test_samples/test1/test.wav
    sha256: 045386a035fd913e1c6b15839943526dbdd6a71d98cbac2b389cafbb2ab5f8cf
    size: 32044
    licence: Apache-2.0
  toolkit-test2.wav:
    url: https://raw.githubusercontent.com/wavlab-speech/versa/c398480a4f3cc154c911693cea9960f62f9eede2/test/test_samples/test2/test.wav
    sha256: 7145f619f2796940fce54826fb0e501a0aba674a673304f972533896db990b48
    size: 32044
    licence: Apache-2.0
  test_wer.wav:
    url: https://raw.githubusercontent.com/wavlab-speech/versa/c398480a4f3cc154c911693cea9960f62f9eede2/test/test_samples/test_wer/test_wer.wav
    licence: Apache-2.0
  000000039769.jpg:
    url: http://images.cocodataset.org/val2017/000000039769.jpg
    sha256: dea9e7ef97386345f7cff32f9055da4982da5471c48d575146c796ab4563b04e
    size: 173131
    licence: COCO's terms of use

items:
  - &clip {pred: toolkit-test2.wav}
  - &pair {pred: toolkit-test2.wav, gt: toolkit-test1.wav}
  - &word {pred: test_wer.wav, text: Look!, language: en}

origins:
  - &toolkit the tests of wavlab-speech/versa at c398480
  - &early_toolkit the tests of wavlab-speech/versa at 9e7ce5a
  - &makers its makers' own code, run by this project
  - &transformers the tests of huggingface/transformers, tests/models/clip

# The tolerance is the toolkit's 0.0001 where this project has met it with the trained weights.
# Otherwise it is the default, 0.001, since the answer came from another implementation.
answers:
  - model: nisqa.tar
    entry: {name: nisqa}
    item: *clip
    values:
      nisqa_mos_pred: 0.828383
      nisqa_noi_pred: 1.878547
      nisqa_dis_pred: 2.506065
      nisqa_col_pred: 1.037053
      nisqa_loud_pred: 1.595435
    tolerance: 0.0001
    origin: *makers
  - model: nisqa.tar
    entry: {name: nisqa, rate: 48000}
    item: *clip
    values:
      nisqa_mos_pred: 0.670619
      nisqa_noi_pred: 1.147421
      nisqa_dis_pred: 1.856040
      nisqa_col_pred: 0.901703
      nisqa_loud_pred: 1.468300
    tolerance: 0.0001
    origin: *toolkit
  - model: nisqa_tts.tar
    entry: {name: nisqa_tts}
    item: *clip
    values: {nisqa_tts_mos_pred: 2.589926}
    tolerance: 0.0001
    origin: *makers
  - model: dnsmos_pro_bvcc.pt
    entry: {name: dnsmos_pro_bvcc}
    item: *clip
    values: {dnsmos_pro_bvcc: 1.171729}
    tolerance: 0.0001
    origin: *toolkit
  - model: dnsmos_pro_nisqa.pt
    entry: {name: dnsmos_pro_nisqa}
    item: *clip
    values: {dnsmos_pro_nisqa: 1.473370}
    tolerance: 0.0001
    origin: *toolkit
  - model: dnsmos_pro_vcc2018.pt
    entry: {name: dnsmos_pro_vcc2018}
    item: *clip
    values: {dnsmos_pro_vcc2018: 1.930935}
    tolerance: 0.0001
    origin: *toolkit
  # The published probability is 8e-8, which any tolerance would meet, so the logits are compared.
  - model: AASIST.pth
    entry: {name: asvspoof}
    item: *clip
    values: {asvspoof_logit_spoof: 8.498424, asvspoof_logit_bonafide: -7.785400}
    origin: *makers
  - model: speechmos
    entry: {name: pseudo_mos, predictor_types: [dnsmos]}
    item: *clip
    values: {dns_overall: 1.452606, dns_p808: 2.094302}
    origin: *toolkit
  - model: speechmos
    entry: {name: aecmos}
    item: {pred: toolkit-test2.wav, mic: toolkit-test2.wav, lpb: toolkit-test1.wav}
    values: {aecmos_echo: 4.578335, aecmos_deg: 4.999716}
    tolerance: 0.0001
    origin: *makers
  - model: zimtohrli
    entry: {name: zimtohrli}
    item: *pair
    values: {zimtohrli_mos: 3.564299, zimtohrli_distance: 0.008708}
    origin: *makers
  - model: facebook/audiobox-aesthetics
    entry: {name: audiobox_aesthetics}
    item: *clip
    values:
      audiobox_aesthetics_CE: 2.986577
      audiobox_aesthetics_CU: 5.906767
      audiobox_aesthetics_PC: 1.940538
      audiobox_aesthetics_PQ: 5.961776
    tolerance: 0.0001
    origin: *toolkit
  - model: utmos22_strong_step7459_v1.pt
    entry: {name: utmos}
    item: *clip
    values: {utmos: 1.907437}
    origin: *toolkit
  - model: squim_subjective_bvcc_daps.pth
    entry: {name: squim_ref}
    item: *pair
    values: {torch_squim_mos: 3.948254}
    origin: *toolkit
  - model: squim_objective_dns2020.pth
    entry: {name: squim_no_ref}
    item: *clip
    values: {torch_squim_stoi: 0.602781, torch_squim_pesq: 1.168313, torch_squim_si_sdr: -11.109053}
    origin: *toolkit
  - model: microsoft/wavlm-large
    entry: {name: discrete_speech, layer: 14}
    item: *pair
    values: {speech_bert: 0.972754}
    origin: *toolkit
  - model: espnet/voxcelebs12_rawnet3
    entry: {name: speaker, model_tag: espnet/voxcelebs12_rawnet3}
    item: *pair
    values: {spk_similarity: 0.895357}
    origin: *toolkit
  # These two came from the fairseq weights, from which their makers exported the graphs.
  - model: adapt_nr_synthetic.onnx
    entry: {name: scoreq_nr, data_domain: synthetic}
    item: *clip
    values: {scoreq_nr: 1.7731}
    origin: *toolkit
  - model: fixed_nmr_synthetic.onnx
    entry: {name: scoreq_ref, data_domain: synthetic}
    item: *pair
    values: {scoreq_ref: 1.006847}
    origin: *toolkit
  - model: model-sigmos_1697718653_41d092e8-epo-200.onnx
    entry: {name: sigmos}
    item: *clip
    values:
      SIGMOS_COL: 1.324265
      SIGMOS_DISC: 1.038288
      SIGMOS_LOUD: 1.004736
      SIGMOS_REVERB: 1.024566
      SIGMOS_SIG: 1.018628
      SIGMOS_OVRL: 1.054568
    origin: *toolkit
  - model: all7-sslmos-mdf-2337-checkpoint-86000steps.pkl
    entry: {name: sheet_ssqa}
    item: *clip
    values: {sheet_ssqa: 1.505628}
    origin: *toolkit
  # A cosine this near to 1 needs the tighter tolerance to say anything.
  - model: emotion2vec/emotion2vec_base
    entry: {name: emotion}
    item: *pair
    values: {emotion_similarity: 0.998498}
    tolerance: 0.0001
    origin: *toolkit
  # `language.0.1` is the probability of the likeliest language.
  - model: espnet/owsm_v3.1_ebf
    entry: {name: lid, model_tag: espnet/owsm_v3.1_ebf, nbest: 5}
    item: *clip
    values: {language.0.1: 0.886522}
    origin: *toolkit
  - model: espnet/owsm_v3.1_ebf
    entry: {name: owsm_wer}
    item: *word
    values: {owsm_wer_equal: 1}
    origin: *toolkit
  - model: openai/whisper-large-v3
    entry: {name: whisper_wer}
    item: *word
    values: {whisper_wer_equal: 1}
    origin: *toolkit
  - model: openai/whisper-large-v3
    entry: {name: asr_match, text_cleaner: whisper_basic, decoding: plain}
    item: *pair
    values: {asr_match_error_rate: 0.0}
    origin: *toolkit
  - model: openai/whisper-large-v3
    entry: {name: speaking_rate, text_cleaner: whisper_basic, decoding: plain}
    item: *clip
    values: {speaking_rate: 4.0}
    origin: *early_toolkit
  - model: Systran/faster-whisper-large-v3
    entry: {name: fwhisper_wer}
    item: *word
    values: {fwhisper_wer_equal: 1}
    origin: *toolkit
  - model: facebook/hubert-large-ls960-ft
    entry: {name: hubert_wer}
    item: *word
    values: {hubert_wer_equal: 1}
    origin: *toolkit
  # The published logits, 24.5701 and 19.3049, are 100 cosines; the score is (cosine + 1) / 2.
  # Their tolerance, 0.001 absolute plus relative, is scaled likewise.
  - model: openai/clip-vit-base-patch32
    entry: {name: clip_grounding, model_tag: openai/clip-vit-base-patch32}
    item: {image: 000000039769.jpg, image_text: a photo of a cat}
    values: {clip_image_score: 0.6228505}
    tolerance: 0.00013
    origin: *transformers
  - model: openai/clip-vit-base-patch32
    entry: {name: clip_grounding, model_tag: openai/clip-vit-base-patch32}
    item: {image: 000000039769.jpg, image_text: a photo of a dog}
    values: {clip_image_score: 0.5965245}
    tolerance: 0.0001
    origin: *transformers
